select
    messages.kind,
    messages.topic,
    count(*) as messages,
    count_if(insights.mood = 'NEGATIVE') as negative,
    round(avg(cast(insights.mood = 'NEGATIVE' as int)), 2) as negative_share
from {{ ref('stg_messages') }} as messages
join {{ ref('message_insights') }} as insights using (message_id)
group by all
