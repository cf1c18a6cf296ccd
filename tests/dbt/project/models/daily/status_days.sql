{{ config(incremental_strategy='insert_overwrite', partition_by='status') }}
select day, count(*) as orders, status from {{ ref('stg_orders') }} where day = {{ var('day') }} group by day, status
