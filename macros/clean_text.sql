{# The text without white space at its ends, or NULL where a form held only a placeholder. #}
{% macro clean_text(column) -%}
    nullif(nullif(regexp_replace({{ column }}, '^\\s+|\\s+$', ''), ''), 'N/A')
{%- endmacro %}
