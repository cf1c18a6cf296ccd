{# A project's macro of the same name takes the place of one of these. Each test selects the offending rows. #}

{% test not_null(model, column_name) %}
select * from {{ model }} where {{ column_name }} is null
{% endtest %}

{% test unique(model, column_name) %}
select {{ column_name }}, count(*) as times
from {{ model }}
where {{ column_name }} is not null
group by 1
having count(*) > 1
{% endtest %}

{% test accepted_values(model, column_name, values, quote=true) %}
select {{ column_name }}, count(*) as times
from {{ model }}
where ({{ column_name }}) not in ({{ (values | map('literal') if quote else values) | join(', ') }})
group by 1
{% endtest %}

{% test relationships(model, column_name, to, field) %}
select child.value
from (select {{ column_name }} as value from {{ model }}) as child
anti join (select {{ field }} as value from {{ to }}) as parent on child.value = parent.value
where child.value is not null
{% endtest %}

{% test not_null_proportion(model, column_name, at_least, at_most=1, group_by_columns=[]) %}
select * from (
    select {% for column in group_by_columns %}{{ column }}, {% endfor -%}
        try_divide(count({{ column_name }}), count(*)) as proportion
    from {{ model }}
    group by all
)
where proportion not between {{ at_least }} and {{ at_most }}
{% endtest %}

{% macro generate_schema_name_for_env(custom_schema_name, node) -%}
    {{ custom_schema_name if custom_schema_name and target.name == 'prod' else target.schema }}
{%- endmacro %}
