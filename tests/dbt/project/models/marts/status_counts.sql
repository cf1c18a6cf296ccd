{{ config(
    pre_hook="drop table if exists {{ this }}_copy",
    post_hook=["delete from {{ this }} where customer_id = 2", "create table {{ this }}_copy using delta as select * from {{ this }}"]
) }}
{{ log('Counting statuses') }}
select
    {% for status in statuses() %}count_if(status = '{{ status }}') as {{ status }},
    {% endfor %}customer_id
from {{ ref('stg_orders') }}
group by customer_id
