{% macro statuses() %}
    {% set found = run_query("select distinct status from " ~ ref('stg_orders') ~ " order by 1") %}
    {{ return(found.columns[0].values() if execute else []) }}
{% endmacro %}

{% macro up_to_today(column) %}
    {% if var('day') < 1 %}{{ exceptions.raise_compiler_error('day must be at least 1') }}{% endif %}
    {{ column }} <= {{ var('day') }}
{% endmacro %}
