---
- name: Install the package that suits this node
  vars:
    nodevet_is_deb: "{{ ansible_facts.pkg_mgr == 'apt' }}"
    nodevet_deb_arch: "{{ ansible_facts.architecture | replace('x86_64', 'amd64') | replace('aarch64', 'arm64') }}"
    nodevet_pattern: >-
      {{ nodevet_package_dir }}/nodevet{{
      '_*_' ~ nodevet_deb_arch ~ '.deb' if nodevet_is_deb | bool else '-*.' ~ ansible_facts.architecture ~ '.rpm' }}
    nodevet_files: "{{ query('ansible.builtin.fileglob', nodevet_pattern) }}"
  block:
    - name: Find the package
      ansible.builtin.assert:
        that: nodevet_files | length == 1
        fail_msg: "Expected one file like {{ nodevet_pattern }}, found {{ nodevet_files | length }}"
        quiet: true

    - name: Make a directory for it
      ansible.builtin.tempfile:
        state: directory
        prefix: nodevet.
      register: nodevet_download
      changed_when: false
      check_mode: false

    - name: Copy it to the node
      ansible.builtin.copy:
        src: "{{ nodevet_files[0] }}"
        dest: "{{ nodevet_download.path }}/"
        mode: "0644"
      register: nodevet_copy
      changed_when: false
      check_mode: false

    - name: Install the deb
      ansible.builtin.apt:
        deb: "{{ nodevet_copy.dest }}"
      when: nodevet_is_deb | bool

    - name: Install the rpm
      ansible.builtin.package:
        name: "{{ nodevet_copy.dest }}"
        state: present
        # The file comes from the controller, and is as trusted as this play.
        disable_gpg_check: true
      when: not nodevet_is_deb | bool
  always:
    - name: Remove the copy
      ansible.builtin.file:
        path: "{{ nodevet_download.path }}"
        state: absent
      when: nodevet_download.path is defined
      changed_when: false
      check_mode: false
