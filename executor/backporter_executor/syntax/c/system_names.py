"""Names that the compiler, ISO C and POSIX supply, so that no source tree has to.

For example:

    is_system_name("memcpy")    # True
    is_system_name("xmalloc")   # False: some file of the tree must declare it
"""

import re

_PATTERNS = re.compile(
    r"""__\w+ | _[A-Z]\w+  # reserved for the implementation
      | u?int(_least|_fast)?(8|16|32|64|max|ptr)_t
      | U?INT(_LEAST|_FAST)?(8|16|32|64|MAX|PTR)_(MIN|MAX|C) | (PRI|SCN)[diouxX](8|16|32|64|MAX|PTR)
      | (S?SIZE|PTRDIFF|[SUW]?CHAR|U?SHRT|U?INT|U?L?LONG|PATH|NAME|RAND|FLT|L?DBL)_(MIN|MAX)
      | O_(RDONLY|WRONLY|RDWR|APPEND|CREAT|EXCL|TRUNC|CLOEXEC|DIRECTORY|NOCTTY|NOFOLLOW|NONBLOCK)
      | S_I(S(BLK|CHR|DIR|FIFO|LNK|REG|SOCK|UID|GID|VTX)|F(MT|DIR|LNK|REG)|[RWX](USR|GRP|OTH))
      | S_IRWX[UGO] | F_(GET|SET)F[DL] | SEEK_(SET|CUR|END) | AF_(UNIX|UNSPEC|INET6?)
      | SIG(ABRT|ALRM|CHLD|HUP|INT|KILL|PIPE|QUIT|SEGV|TERM|USR[12]|_DFL|_IGN)
      | POLL(IN|OUT|ERR|HUP) | st_(dev|ino|mode|nlink|uid|gid|size|[amc]time) | tv_[un]?sec
      | MAP_(ANON(YMOUS)?|FAILED|FIXED|PRIVATE|SHARED) | PROT_(EXEC|NONE|READ|WRITE)
      | pthread_\w+ | PTHREAD_\w+ | va_(list|start|end|arg|copy) | v?(f|s|sn|d|as)?printf""",
    re.VERBOSE,
)
_NAMES = frozenset(
    """
    NULL EOF BUFSIZ CHAR_BIT EXIT_FAILURE EXIT_SUCCESS FILE DIR INFINITY NAN R_OK W_OK X_OK
    STDIN_FILENO STDOUT_FILENO STDERR_FILENO INET_ADDRSTRLEN INET6_ADDRSTRLEN
    AT_FDCWD AT_REMOVEDIR AT_SYMLINK_NOFOLLOW CLOCK_MONOTONIC FD_CLOEXEC FD_SETSIZE F_OK
    assert defined errno offsetof std stderr stdin stdout

    E2BIG EACCES EADDRINUSE EAFNOSUPPORT EAGAIN EALREADY EBADF EBADMSG EBUSY ECANCELED ECHILD
    ECONNABORTED ECONNREFUSED ECONNRESET EDOM EEXIST EFAULT EFBIG EILSEQ EINPROGRESS EINTR EINVAL
    EIO EISDIR ELOOP EMFILE EMLINK EMSGSIZE ENAMETOOLONG ENFILE ENOBUFS ENODATA ENODEV ENOENT
    ENOEXEC ENOMEM ENOSPC ENOSYS ENOTCONN ENOTDIR ENOTEMPTY ENOTSUP ENOTTY ENXIO EOPNOTSUPP
    EOVERFLOW EPERM EPIPE EPROTO ERANGE EROFS ESPIPE ESRCH ETIMEDOUT EWOULDBLOCK EXDEV

    clock_t dev_t gid_t ino_t jmp_buf max_align_t mode_t off_t pid_t ptrdiff_t sig_atomic_t
    sigset_t size_t socklen_t ssize_t time_t uid_t wchar_t wint_t dirent iovec pollfd sockaddr
    sockaddr_in sockaddr_in6 sockaddr_storage timespec timeval tm

    abort abs aligned_alloc atexit atof atoi atol atoll bsearch calloc exit _exit free getenv labs
    llabs malloc mkdtemp mkstemp qsort rand realloc realpath setenv strtod strtof strtol strtoll
    strtoul strtoull strtoimax strtoumax unsetenv longjmp setjmp

    memccpy memchr memcmp memcpy memmove memset stpcpy stpncpy strcasecmp strcat strchr strcmp
    strcoll strcpy strcspn strdup strerror strlen strncasecmp strncat strncmp strncpy strndup
    strnlen strpbrk strrchr strspn strstr strtok strtok_r wcscmp wcslen mbrtowc wcrtomb
    isalnum isalpha isascii isblank iscntrl isdigit isxdigit
    isgraph islower isprint ispunct isspace isupper tolower toupper

    clearerr fclose fdopen feof ferror fflush fgetc fgets fileno fopen fputc fputs fread fscanf
    fseek fseeko ftell ftello fwrite getc getline perror putc putchar puts remove rename rewind
    sscanf ungetc

    ceil exp fabs floor fmax fmin fmod isfinite isinf isnan isnormal ldexp log log2 log10 lrint
    lround pow round signbit sqrt trunc

    access chdir chmod chown close closedir dup dup2 fchdir fchmod fchmodat fchown fchownat fcntl
    fdopendir fork fstat fstatat fsync ftruncate getcwd getegid geteuid getgid getpid getrlimit
    getuid isatty kill lchown link linkat lseek lstat mkdir mkdirat mmap munmap open openat opendir
    pipe poll pread pwrite raise read readdir readlink readlinkat renameat rmdir setgid setuid
    sigaction signal sigprocmask stat symlink symlinkat sysconf umask unlink unlinkat waitpid write

    accept bind connect getsockopt htonl htons inet_ntop inet_pton listen ntohl ntohs recv recvfrom
    send sendto setsockopt shutdown socket clock_gettime difftime gettimeofday gmtime gmtime_r
    localtime localtime_r mktime nanosleep strftime time
    """.split()  # noqa: SIM905
)
CPP_MEMBERS = frozenset(
    """append assign at back begin c_str capacity clear compare count data emplace_back empty end
    erase find first front get insert length max min move npos numeric_limits pop_back pop_front
    push_back push_front reserve reset resize rfind second shared_from_this size string substr swap
    value vector""".split()  # noqa: SIM905
)


def is_system_name(name: str) -> bool:
    return name in _NAMES or bool(_PATTERNS.fullmatch(name))
