"""What the dashboard and the report share: rankings, histories, and the code that draws them."""
