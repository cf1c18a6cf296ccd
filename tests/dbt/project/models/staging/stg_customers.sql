-- depends_on: {{ ref('customers') }}
select id as customer_id, name, coalesce(nullif(country, 'unknown'), '{{ env_var("SHOP_COUNTRY", "XX") }}') as country, joined
from {{ source('raw', 'people') }}
