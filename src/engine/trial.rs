//! Setup and the checks, tried on the base as a task would run them.
