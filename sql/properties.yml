version: 2

seeds:
  - name: tickets
    description: One row a support ticket. The shop and its customers are invented.
  - name: reviews
    description: One row a product review, also invented.

models:
  - name: stg_messages
    description: One row a ticket or review, with its text cleaned.
  - name: message_insights
    description: One row a message, with its translation, summary, entities and mood.
  - name: entity_mentions
    description: One row each time that a message names a person, organisation or place.
  - name: mood_by_topic
    description: One row a ticket channel or reviewed product, for a dashboard.
