---
- name: Restart nodevet
  ansible.builtin.systemd:
    name: nodevet
    state: restarted
  when: not ansible_check_mode
