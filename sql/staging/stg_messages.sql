select concat('ticket-', ticket_id) as message_id, 'ticket' as kind, channel as topic, opened_on as written_on, body
from {{ ref('stg_tickets') }}

union all

select concat('review-', review_id), 'review', product, posted_on, body
from {{ ref('stg_reviews') }}
