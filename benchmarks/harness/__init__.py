"""What the sections share: servers, processes, workloads and formatting."""
