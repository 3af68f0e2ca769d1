"""Reports for programs and browsers. Each is made from the JSON result alone."""
