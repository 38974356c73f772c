"""Rust programs of random types, which write down their own truth.

source (the types), truth.rs (their values, changes and records), checks, trial
"""
