{{ config(alias='totals', schema='finance') }}
with spending as (select customer_id, sum(amount) as spent from {{ ref('latest') }} group by 1)
select customer_id, name, country, spent, spent >= {{ var('big_order') }} as is_big, '{{ target.name }}' as made_by
from {{ ref('stg_customers') }}
left join spending using (customer_id)
