"""`--backend chat`: a backend that renders and parses for itself, and sometimes fails to."""
