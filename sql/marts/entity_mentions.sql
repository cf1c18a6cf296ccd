-- BI tools read flat rows far better than arrays of structs.
select
    message_id,
    entity.word as name,
    entity.entity_group as kind,
    entity.score
from {{ ref('message_insights') }}
lateral view explode(entities) as entity
where entity.score >= {{ var('min_score') }}
