select
    review_id,
    posted_on,
    product,
    stars,
    {{ clean_text('body') }} as body
from {{ ref('reviews') }}
