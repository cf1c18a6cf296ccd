"""A seeded generator of queries. Each relation that it makes has a unique `id`, a text `x` and a number `n`."""

import random

TABLE = """select id, element_at(array('red', 'Red', 'a b', null, '', ' ', 'it''s', 'ñ🧵', '7', 'nice lamp'), int(id * 7 % 10) + 1) as x,
    nullif(int(id % 4), 3) as n from range(0, 24, 1, 2)"""


class Queries:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._pick = self._random.choice

    def query(self):
        extra = self._pick(["ner(x)", "classify(x)", "try_shout(n)", "summarize(x, n + 5)", "n"])
        name = self._pick(["`a b`", "`k``ey`", "`é.x`", "key", "result"])
        columns = f"id, {self._text(2)} as {name}, {extra}, x"
        order = self._pick(
            ["", "order by id desc", "order by x nulls last, id limit 7", "order by 2, id limit 9 offset 1"]
        )
        return f"select {columns} from ({self._relation(3)}) {order}", bool(order)

    def _text(self, depth):
        if depth == 0:
            return self._pick(["x", "x", "x", "string(n)", "'lit'"])
        inner = self._text(depth - 1)
        return self._pick(
            [
                f"shout({inner})",
                f"shout({inner})",
                f"shout(concat({inner}, n))",
                f"concat(shout({self._pick(['n', 'id % 3 = 0', 'n / 2'])}), {inner})",
                f"case when {self._condition(depth - 1)} then shout({inner}) when n = 1 then x else shout('other') end",
                f"if({self._condition(depth - 1)}, {inner}, shout(x))",
                f"coalesce(nullif({inner}, 'RED'), shout(concat('n', n)), 'none')",
                inner,
            ]
        )

    def _condition(self, depth):
        text = self._text(depth)
        return self._pick(
            ["n > 0", "id % 3 <> 1", f"{text} > 'B'", f"{text} is not null", f"(n = 2 or {text} like '%E%')", f"({text} <> '7' and id > 2)"]
        )  # fmt: skip

    def _relation(self, depth):
        if depth == 0:
            return f"select id, {self._text(self._pick([0, 1]))} as x, n from facts"
        a, b = self._relation(depth - 1), self._relation(self._pick([0, depth - 1]))
        how = self._pick(["inner", "left", "right", "full"])
        return self._pick(
            [
                f"select id, {self._text(2)} as x, n from ({a})",
                f"select * from ({a}) where {self._condition(1)}",
                f"select * from ({a}) order by {self._pick(['id', 'x desc, id', 'shout(x), id'])} limit 11",
                f"select xxhash64(a.id, b.id) % 1000000007 as id, {self._pick(['b.x', 'concat(a.x, b.x)', 'nvl(b.x, a.x)'])} as x, a.n from ({a}) a {how} join ({b}) b on {self._pick(['a.id = b.id + 3', 'a.n = b.n and a.id < 9 and b.id < 5', 'a.x = b.x and a.id = b.id'])}",
                f"select * from ({a}) a {self._pick(['semi', 'anti'])} join ({b}) b on a.n = b.n and b.x > 'Q'",
                f"select id * 2 as id, x, n from ({a}) union all select id * 2 + 1, x, n from ({b})",
                f"select min(id) as id, max({self._text(1)}) as x, n from ({a}) group by n",
                f"select min(id) as id, shout(x) as x, int(count(*)) as n from ({a}) group by {self._pick(['x', 'shout(x)'])}",
                f"select id, lag(x) over (partition by n order by id) as x, n from ({a})",
                f"select id * 3 + pos as id, part as x, n from ({a}) lateral view outer posexplode(slice(split(shout(x), ' '), 1, 3)) as pos, part where pos is not null",
                f"with c as ({b if 'rand(' not in b else 'from facts'}) select c.id, d.x, c.n from c join c as d on c.id = d.id",
                f"select * from ({a}) where x in (select shout(x) from ({b})) or n = 1",
                f"select id, {self._text(1)} as x, n from facts where rand({self._random.randrange(9)}) < 0.6",
                f"select id, shout(x) as x, int(rand({self._random.randrange(9)}) * 3) as n from facts",
            ]
        )  # fmt: skip
