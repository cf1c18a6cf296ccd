-- This trains the function ticket_router(text), and trains it again whenever these rows change.
{{ config(materialized='classifier', base_model='sentence-transformers/all-MiniLM-L6-v2', epochs=12) }}

select body as text, team as label
from {{ ref('routed_tickets') }}
