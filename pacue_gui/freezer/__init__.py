"""Slows a process that has no hook, by freezing and thawing it.

SIGSTOP would do neither of two things that ptrace and cgroups do: stay out of a shell's sight, and
end by itself when the helper is killed.
"""
