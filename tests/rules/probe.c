/*
 * probe --via HOW PATH ARGV0 ARG...   makes that exec, and exits with its errno if it fails
 * probe --repeat N PATH ARG...        runs it N times; prints how many ran, and microseconds each
 * probe --race N PATH SAFE BLOCKED    a thread flips the argument; prints how often BLOCKED ran
 * With other arguments it exits 0, or RAN_BLOCKED if the first is in $BLOCKED.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    RAN_BLOCKED = 200,
    LOW_ARGS_MAX = 16
};

#ifdef __x86_64__
/* A copy where a 32-bit pointer reaches it. */
static uintptr_t low(const void *bytes, size_t len)
{
    void *copy =
        mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    return (uintptr_t)memcpy(copy, bytes, len);
}

static void exec_32(const char *how, const char *path, char **argv)
{
    uint32_t pointers[LOW_ARGS_MAX + 1] = {0};
    for (int i = 0; i < LOW_ARGS_MAX && argv[i]; i++)
        pointers[i] = low(argv[i], strlen(argv[i]) + 1);
    uintptr_t name = low(path, strlen(path) + 1), list = low(pointers, sizeof pointers);
    bool at = strstr(how, "-at");
    if (how[0] == 'x') {
        if (at)
            syscall(__X32_SYSCALL_BIT | 545, AT_FDCWD, name, list, 0, 0);
        else
            syscall(__X32_SYSCALL_BIT | 520, name, list, 0);
        return;
    }
    /* The kernel ignores the upper half of each register, and so must the engine. */
    uintptr_t junk = 0xabcdUL << 32;
    int result = at ? 358 : 11;
    __asm__ volatile("int $0x80"
                     : "+a"(result)
                     : "b"(at ? (uintptr_t)AT_FDCWD : name | junk), "c"((at ? name : list) | junk),
                       "d"(at ? list | junk : 0), "S"(0), "D"(0)
                     : "memory", "r8", "r9", "r10", "r11");
    errno = -result;
}
#endif

static void *exec_in_thread(void *words)
{
    execv(*(char **)words, (char **)words + 1);
    _exit(errno);
}

static void fill_stderr(void)
{
    int ends[2];
    if (pipe(ends) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
        abort();
    fcntl(STDERR_FILENO, F_SETFL, O_NONBLOCK);
    while (write(STDERR_FILENO, "x", 1) == 1)
        continue;
    fcntl(STDERR_FILENO, F_SETFL, 0);
}

/* Node.js gives its children sockets where others give pipes. */
static void exec_on_socket(const char *path, char **argv)
{
    int ends[2];
    char said[256] = {0};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
        abort();
    execv(path, argv);
    recv(ends[0], said, sizeof said - 1, MSG_DONTWAIT);
    fputs(said, stdout);
}

static int via(const char *how, char **words)
{
    char *path = words[0], **argv = words + 1, link[32];
    pthread_t thread;
    if (strcmp(how, "hidden") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    if (strcmp(how, "clogged") == 0)
        fill_stderr();

    if (strcmp(how, "fexecve") == 0) {
        fexecve(open(path, O_RDONLY), argv, environ);
    } else if (strcmp(how, "devfd") == 0) {
        snprintf(link, sizeof link, "/dev/fd/%d", open(path, O_RDONLY));
        execv(link, argv);
    } else if (strcmp(how, "folder") == 0) {
        int folder = open(".", O_PATH);
        if (chdir("/") == 0)
            syscall(SYS_execveat, folder, path, argv, environ, 0);
    } else if (strcmp(how, "socket") == 0) {
        exec_on_socket(path, argv);
    } else if (strcmp(how, "thread") == 0) {
        pthread_create(&thread, NULL, exec_in_thread, words);
        pthread_join(thread, NULL);
#ifdef __x86_64__
    } else if (strncmp(how, "i386", 4) == 0 || strncmp(how, "x32", 3) == 0) {
        exec_32(how, path, argv);
#endif
    } else {
        execv(path, argv);
    }
    return errno;
}

static char *volatile racing[3];

static void *flip(void *words)
{
    for (unsigned turn = 0;; turn++)
        racing[1] = ((char **)words)[1 + turn % 2];
    return NULL;
}

static void exec_racing(char **words)
{
    pthread_t thread;
    racing[0] = words[0];
    setenv("BLOCKED", words[2], 1);
    pthread_create(&thread, NULL, flip, words);
    while (!racing[1])
        continue;
    execv(words[0], (char **)racing);
}

static int repeat(long times, char **words, bool race)
{
    struct timespec start, end;
    long ran = 0;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < times; i++) {
        int status;
        pid_t pid = fork();
        if (pid == 0) {
            close(STDERR_FILENO);
            if (race)
                exec_racing(words);
            else
                execv(words[0], words);
            _exit(errno);
        }
        ran += waitpid(pid, &status, 0) == pid && status == W_EXITCODE(race ? RAN_BLOCKED : 0, 0);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    long elapsed = (end.tv_sec - start.tv_sec) * 1000000 + (end.tv_nsec - start.tv_nsec) / 1000;
    printf("%ld ran, %.1f us each\n", ran, times ? (double)elapsed / times : 0);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 4 && strcmp(argv[1], "--via") == 0)
        return via(argv[2], argv + 3);
    if (argc > 3 && strcmp(argv[1], "--repeat") == 0)
        return repeat(strtol(argv[2], NULL, 10), argv + 3, false);
    if (argc == 6 && strcmp(argv[1], "--race") == 0)
        return repeat(strtol(argv[2], NULL, 10), argv + 3, true);
    const char *blocked = getenv("BLOCKED");
    return argc > 1 && blocked && strcmp(argv[1], blocked) == 0 ? RAN_BLOCKED : 0;
}
