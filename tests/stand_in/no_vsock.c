/* Preloaded into adbd, which would otherwise listen on vsock: a network namespace may not confine that. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The shells that adbd starts must not inherit its libraries. */
__attribute__((constructor)) static void forget_paths(void) {
    unsetenv("LD_PRELOAD");
    unsetenv("LD_LIBRARY_PATH");
}

int socket(int domain, int type, int protocol) {
    if (domain != AF_VSOCK) return syscall(SYS_socket, domain, type, protocol);
    errno = EAFNOSUPPORT;
    return -1;
}
