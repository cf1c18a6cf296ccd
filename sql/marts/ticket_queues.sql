select ticket_id, ticket_router(body).label as team, body
from {{ ref('stg_tickets') }}
