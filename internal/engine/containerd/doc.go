// Package containerd drives containerd through its own client, from a Linux host. It trusts the daemon, but not
// the images or what a container writes. containerd removes nothing by itself: when our process is killed the
// container's processes end, and its record stays until Remove is called. It cannot build images, and applies no
// AppArmor or SELinux profile.
package containerd
