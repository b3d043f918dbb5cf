---
- name: Install nodevet
  hosts: all
  become: true
  roles:
    - nodevet
