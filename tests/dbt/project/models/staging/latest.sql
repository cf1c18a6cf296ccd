{{ config(materialized='ephemeral') }}
with newest as (select * from {{ ref('ranked') }} where age = 1)
select order_id, customer_id, day, status, amount from newest
