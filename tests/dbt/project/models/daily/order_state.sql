{{ config(incremental_strategy='merge', unique_key='order_id') }}
select * from {{ ref('latest') }} {% if is_incremental() %}where day = {{ var('day') }}{% endif %}
