select id as order_id, customer_id, day, status, amount from {{ ref('orders') }} where {{ up_to_today('day') }}
