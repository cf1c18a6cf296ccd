select 1
where (select sum(spent) from {{ ref('customer_totals') }}) <> (select sum(amount) from {{ ref('latest') }})
