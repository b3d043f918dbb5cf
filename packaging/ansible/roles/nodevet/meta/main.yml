---
galaxy_info:
  role_name: nodevet
  namespace: nodevet
  author: the nodevet project
  description: Installs nodevet, and gates a reboot on its forecast
  license: Apache-2.0
  min_ansible_version: "2.14"
  platforms:
    - name: Debian
    - name: Ubuntu
    - name: EL
dependencies: []
