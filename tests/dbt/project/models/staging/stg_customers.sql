-- depends_on: {{ ref('customers') }}
select id as customer_id, name, coalesce(country, '{{ env_var("SHOP_COUNTRY", "XX") }}') as country, joined
from {{ source('raw', 'people') }}
