"""The Linux observer: two ways to stop a process (`ptrace`, `notify`) feed one `decoder`."""
