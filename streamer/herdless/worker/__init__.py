"""The running service. An event passes `consumer`, `agents` and `publishing`; `refit` works beside them."""
