select
    message_id,
    body,
    translate(body, 'fr') as body_fr,
    summarize(body, 50) as gist,
    ner(body) as entities,
    classify(body).label as mood
from {{ ref('stg_messages') }}
