//! What a run is given: input lists, configs and suites.
