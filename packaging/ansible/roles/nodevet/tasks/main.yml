---
- name: Install nodevet from a repository
  ansible.builtin.package:
    name: "{{ nodevet_package }}"
    state: present
  when: nodevet_package_dir | length == 0

- name: Install nodevet from a file on the controller
  ansible.builtin.include_tasks: package_file.yml
  when: nodevet_package_dir | length > 0

- name: Configure nodevet
  ansible.builtin.copy:
    content: "{{ nodevet_config }}"
    dest: /etc/nodevet/config.toml
    owner: root
    group: root
    mode: "{{ nodevet_config_mode }}"
    # nodevet reads config.d beside the file it is given, so the node's own drop-ins are judged too.
    validate: >-
      /bin/sh -ec 'mkdir "${1%%/*}/etc"; ln -s /etc/nodevet/config.d "${1%%/*}/config.d";
      /usr/bin/nodevet --config "$1" --root "${1%%/*}" facts >/dev/null' validate %s
  when: nodevet_config | length > 0
  notify: Restart nodevet

- name: Run nodevet, now and at boot
  ansible.builtin.systemd:
    name: nodevet
    state: started
    enabled: true
  register: nodevet_service
  # A dry run on a new node has installed no unit.
  failed_when: nodevet_service is failed and not ansible_check_mode
