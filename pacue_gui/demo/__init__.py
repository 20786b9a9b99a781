"""A paced foreground beside a background job, with PACUE off and on."""
