{{ config(on_schema_change='append_new_columns') }}
select order_id, day, status {% if var('day') > 1 %}, amount{% endif %}
from {{ ref('stg_orders') }}
{% if is_incremental() %}where day > (select max(day) from {{ this }}){% endif %}
