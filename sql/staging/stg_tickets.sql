select
    ticket_id,
    opened_on,
    channel,
    {{ clean_text('body') }} as body
from {{ ref('tickets') }}
