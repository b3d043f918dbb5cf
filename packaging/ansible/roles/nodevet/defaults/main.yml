---
# A directory on the controller that holds one release's packages, as packaging/build leaves them.
# While it is empty, nodevet_package comes from the nodes' own repositories.
nodevet_package_dir: ""
# With a version, this upgrades too: nodevet=0.1.0-1 for apt, nodevet-0.1.0-1 for yum and dnf.
nodevet_package: nodevet
# The text of /etc/nodevet/config.toml. While it is empty, the role leaves that file alone.
nodevet_config: ""
# Make it "0600" where a rule in the config tests a secret.
nodevet_config_mode: "0644"
# The verdicts on a reboot that the reboot_gate tasks let through.
nodevet_reboot_verdicts: [pass, warn]
