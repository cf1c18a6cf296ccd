{{ config(materialized='ephemeral') }}
select *, row_number() over (partition by order_id order by day desc) as age from {{ ref('stg_orders') }}
