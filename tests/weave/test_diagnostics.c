/* One test for each thing that locked-gen refuses, and for look-alikes that it must accept. */
#include "support/test.h"

#include <stdlib.h>
#include <unistd.h>

/* An @ in the source marks where the one expected error points. */
struct example {
    const char *name, *source;
    const char *message; /* a part of it; NULL if the source must be accepted */
};

#define ON_LONG "\nint f(long id) { return 0; }"
#define ON_USER "\nint f(struct user *user) { return 0; }"
#define RETURNING(statements) "int charge(int);\n@LOCKED()\nint f(int a) { " statements " }"
#define ACCEPTED(statements) "int charge(int);\nLOCKED()\nint f(int a) { " statements " }"
#define CALLED(statement) "\nvoid g(int a) { " statement " error: a++; no_error: a++; }"
#define RECORDED(options, parameters) \
    "@IDEMPOTENT(keys=\"a:%ld\", ttl=1" options ")\nint f(long id, " parameters ") { return 0; }"
#define MONEY "typedef _Decimal32 money;\n"
#define NO_DECIMALS "GNU decimal type extension not supported"

static const char prelude[] = "#include <locked/locked.h>\n"
                              "struct user { long id; char name[8], tail[1]; };\n";

static const struct example examples[] = {
    /* Options. */
    {"misspelt option", "LOCKED(@leese=500)" ON_LONG, "did you mean 'lease'?"},
    {"option with a tail", "LOCKED(@waitTime=5)" ON_LONG, "did you mean 'wait'?"},
    {"misspelt keys", "LOCKED(@key=\"a:%ld\", args=(id))" ON_LONG, "did you mean 'keys'?"},
    {"unrelated option", "LOCKED(@timeout=5)" ON_LONG, "which takes keys, args, when"},
    {"option of another kind", "LIMITED(permits=1, @mode=fair)" ON_LONG, "'mode' for LIMITED"},
    {"repeated option", "LOCKED(wait=1, @wait=2)" ON_LONG, "'wait' is repeated"},
    {"key without its name", "LOCKED(@\"a:%ld\")" ON_LONG, "write keys="},
    {"args without parentheses", "LOCKED(keys=\"%ld%ld\", args=id, @id)" ON_LONG, "args=(a, b)"},
    {"missing value", "LOCKED(wait=@)" ON_LONG, "expected a value after wait="},
    {"missing comma", "LOCKED(wait=1 @lease=500)" ON_LONG, "expected a comma before 'lease'"},
    {"assignment as condition", "LOCKED(when=id@=1)" ON_LONG, "write == to compare"},
    {"braces as a value", "LOCKED(fail=@{0})" ON_LONG, "(struct name){...}"},
    {"unpaired bracket", "LOCKED(keys=@{\"a\", wait=1)" ON_LONG, "no partner"},
    {"unclosed annotation", "@LOCKED(keys=\"a\"" ON_LONG, "never closed"},
    {"directive inside", "LOCKED(\n@#if 1\nwait=1\n#endif\n)" ON_LONG, "preprocessor line"},
    {"curly quotes", "LOCKED(keys=@“a”)" ON_LONG, "type the ASCII one"},
    {"full-width comma", "LOCKED(wait=@1，lease=500)" ON_LONG, "type the ASCII one"},
    {"unknown mode", "LOCKED(mode=@shared)" ON_LONG, "exclusive, fair, read or write"},
    {"unknown outage", "THROTTLED(rate=1, per=1, on_outage=@go)" ON_LONG, "refuse or run"},
    {"release of a rate", "THROTTLED(rate=1, per=1, @release=async)" ON_LONG,
     "'release' for THROTTLED"},
    {"unknown release", "LOCKED(release=@later)" ON_LONG, "write sync or async"},
    {"no permits", "@LIMITED(keys=\"a\")" ON_LONG, "LIMITED needs permits="},
    {"no period", "@THROTTLED(rate=5)" ON_LONG, "THROTTLED needs per="},
    {"zero permits", "LIMITED(permits=@0)" ON_LONG, "permits cannot be 0"},
    {"negative wait", "LOCKED(wait=@-5)" ON_LONG, "wait cannot be -5"},
    {"lease in seconds", "LOCKED(lease=@30)" ON_LONG, "milliseconds, not seconds"},
    {"lease from a macro", "#define T (3 * 33)\nLOCKED(lease=@T)" ON_LONG, "lease cannot be 99"},
    {"lease from a sum", "LOCKED(lease=@2 * 40 + 1)" ON_LONG, "lease cannot be 81"},
    {"product beyond an int", "LOCKED(lease=65536L * 65536)" ON_LONG, NULL},
    {"fractional factor", "LOCKED(wait=@2 * 1.5)" ON_LONG, "type 'double'"},
    {"lease from an enum", "enum { T = 5 };\nLOCKED(lease=@T)" ON_LONG, "lease cannot be 5"},
    {"lease from a const", "static const int t = 5;\nLOCKED(lease=@t)" ON_LONG, "cannot be 5"},
    {"fractional wait", "LOCKED(wait=@1.5)" ON_LONG, "type 'double'"},
    {"quoted boolean", "LOCKED(fenced=@\"false\")" ON_LONG, "write true or false"},
    {"zero cost", "LIMITED(permits=4, cost=@0)" ON_LONG, "cost cannot be 0"},
    {"cost above permits", "LIMITED(permits=4, cost=@5)" ON_LONG, "more than permits"},
    {"cost above rate", "THROTTLED(rate=4, per=1000, cost=@5)" ON_LONG, "more than rate"},
    {"cost too high", "LIMITED(permits=50000, cost=@10001)" ON_LONG, "at most 10000 permits"},
    {"bounds crossed", "LOCKED(at_least=@900, at_most=500)" ON_LONG, "more than at_most"},
    {"least lease", "LOCKED(lease=100, wait=-1,)" ON_LONG, NULL},
    {"lease at run time", "LOCKED(lease=id)" ON_LONG, NULL},
    {"options from a macro", "#define O wait=1\nLOCKED(@O)" ON_LONG, "but not its name"},
    {"option behind a key",
     "#define K \"a\", mode=read\nLOCKED(wait=1, @keys=K, lease=100)" ON_LONG,
     "more than one value"},
    {"key behind a key", "#define K \"a\", \"b\"\nLOCKED(@keys=K)" ON_LONG, "keys in braces"},
    {"list from a macro", "#define K {\"a\", \"b\"}\nLOCKED(keys=K, wait=1,)" ON_LONG, NULL},
    {"option name is a macro", "#define keys k\nLOCKED(keys=\"%\" \"ld\")" ON_LONG, NULL},

    /* Idempotency. */
    {"record without a ttl", "@IDEMPOTENT(keys=\"a:%ld\")" ON_LONG, "IDEMPOTENT needs ttl="},
    {"record in a local cache", "IDEMPOTENT(keys=\"a\", ttl=1, @local=true)" ON_LONG,
     "'local' for IDEMPOTENT"},
    {"unknown on_incomplete", "IDEMPOTENT(keys=\"a\", ttl=1, on_incomplete=@go)" ON_LONG,
     "refuse or run"},
    {"pointer in a fingerprint", RECORDED("", "const struct user *user"),
     "'user' cannot be compared by value"},
    {"bytes in a fingerprint", RECORDED("", "const unsigned char *data"), "bytes of unknown size"},
    {"buffer in a fingerprint", RECORDED("", "const char *data, int data_len"),
     "LOCKED_HEX(data, data_len)"},
    {"buffer after its size", RECORDED("", "unsigned long length, const char *data"),
     "LOCKED_HEX(data, length)"},
    {"string after a number named size",
     "IDEMPOTENT(keys=\"a\", ttl=1)\nint f(int size, const char *color) { return 0; }", NULL},
    {"buffer in a struct",
     "struct body { const char *data; int size; };\n" RECORDED("", "struct body body"),
     "LOCKED_HEX(body.data, body.size)"},
    {"string in a struct named like a size",
     "struct item { const char *name; int count; };\n"
     "IDEMPOTENT(keys=\"a\", ttl=1)\nint f(struct item size) { return 0; }",
     NULL},
    {"wide integer in a fingerprint", RECORDED("", "__int128 amount"), "more than 64 bits"},
    {"union in a fingerprint",
     "struct s { int a; union { int b; } u; };\n" RECORDED("", "struct s s"), "'s.u' cannot"},
    {"pointer member in a fingerprint",
     "struct s { struct { int *p; } a[2]; };\n" RECORDED("", "struct s s"), "'s.a[0].p' cannot"},
    {"flexible array in a fingerprint",
     "struct s { int a; char b[]; };\n" RECORDED("", "struct s s"), "'s.b' cannot"},
    {"large struct in a fingerprint", "struct s { int a[1 << 20]; };\n" RECORDED("", "struct s s"),
     "at most 256"},
    {"output of a record", RECORDED(", fingerprint=()", "struct user *user"),
     "a replay would skip"},
    {"listed pointer",
     "IDEMPOTENT(keys=\"a\", ttl=1, fingerprint=(@user))\nint f(const struct user *user) { return "
     "0; }",
     "is a pointer"},
    {"struct from a call",
     "struct user g(void);\nIDEMPOTENT(keys=\"a\", ttl=1, fingerprint=(@g()))" ON_LONG,
     "once for each member"},
    {"codec without a result", "@IDEMPOTENT(keys=\"a\", ttl=1, codec=0)\nvoid f(void) {}",
     "nothing to encode"},
    {"record key named like a parameter",
     "IDEMPOTENT(keys=\"order:%s\", ttl=1)\nint f(const char *request_id, long order) { return 0; "
     "}",
     NULL},
    {"truncated record key",
     "IDEMPOTENT(keys=\"@%.8s\", ttl=1)\nint f(const char *id) { return 0; }", "truncates"},

    /* Caching. */
    {"cache without keys", "@CACHED(ttl=9)" ON_LONG, "CACHED needs keys="},
    {"cache without ttl", "@CACHED(keys=\"a:%ld\")" ON_LONG, "CACHED needs ttl="},
    {"eviction without keys", "@EVICTS()" ON_LONG, "EVICTS needs keys="},
    {"eviction that could refuse", "EVICTS(keys=\"a\", @fail=1)" ON_LONG, "'fail' for EVICTS"},
    {"negative stale_ttl", "CACHED(keys=\"a:%ld\", ttl=9, stale_ttl=@-1)" ON_LONG, "cannot be -1"},
    {"pattern without parameters", "EVICTS(keys=\"a:%s:%.*s\", all=true)" ON_LONG, NULL},
    {"pattern without a wildcard", "EVICTS(keys=\"a:%ld\", args=(id), all=@true)" ON_LONG,
     "no other key"},
    {"variable all", "EVICTS(keys=\"a:%ld\", all=@id > 0)" ON_LONG, "not a constant"},
    {"cached list", "CACHED(keys=@{\"a:%ld\", \"b\"}, ttl=9)" ON_LONG, "under one key"},
    {"parameter left out", "@CACHED(keys=\"a\", ttl=9)" ON_LONG, "'id' is not in the key"},
    {"left out on purpose", "CACHED(keys=\"a\", args=(), ttl=9)" ON_LONG, NULL},
    {"cached void", "@CACHED(keys=\"a\", ttl=9)\nvoid f(void) {}", "nothing to cache"},
    {"cached variadic", "@CACHED(keys=\"%d\", ttl=9)\nint f(int n, ...) { return n; }", "variadic"},
    {"writable pointer", "@CACHED(keys=\"%ld\", args=user->id, ttl=9)" ON_USER, "pointer to const"},
    {"writable array", "@CACHED(keys=\"%s\", ttl=9)\nint f(char s[8]) { return 0; }",
     "pointer to const"},
    {"const array", "CACHED(keys=\"%s\", ttl=9)\nint f(const char s[8]) { return 0; }", NULL},
    {"cached pointer", "@CACHED(keys=\"a\", ttl=9)\nchar *f(void) { return 0; }", "add codec="},
    {"pointer deep in a result",
     "struct s { union { char *p[2]; } u[2]; } none;\n"
     "@CACHED(keys=\"a\", ttl=9, fail=none)\nstruct s f(void) { return none; }",
     "add codec="},
    {"string cut short", "CACHED(keys=\"@%.3s\", ttl=9)\nint f(const char *s) { return 0; }",
     "truncates its argument"},
    {"binary id as a string",
     "typedef unsigned char id[16];\nCACHED(keys=\"@%s\", ttl=9)\nint f(const id i) { return 0; }",
     "stops at a zero byte"},
    {"integer cut short", "CACHED(keys=\"@%hhd\", ttl=9)\nint f(int n) { return n; }",
     "truncates its argument"},
    {"precision left out", "CACHED(keys=\"@%.*g\", ttl=9)\nint f(int n, double x) { return n; }",
     "conversion of its own"},
    {"width left out", "CACHED(keys=\"@%*d\", ttl=9)\nint f(int n, int x) { return n; }",
     "conversion of its own"},
    {"length in the key", "CACHED(keys=\"%.*s\", ttl=9)\nint f(int n, const char *s) { return n; }",
     NULL},
    {"cached always_inline",
     "@CACHED(keys=\"a\", ttl=9)\nstatic inline __attribute__((always_inline))\n"
     "int f(void) { return 0; }",
     "cannot be always_inline"},
    {"function named result",
     "@CACHED(keys=\"a\", ttl=9, unless=result)\nint result(void) { return 0; }",
     "rename the function"},
    {"hidden result", "@CACHED(keys=\"%d\", ttl=9, unless=result)\nint f(int result) { return 0; }",
     "hides the result"},

    /* Keys. */
    {"%n", "LOCKED(keys=\"a@%n\")" ON_LONG, "'%n' writes to memory"},
    {"%p", "LOCKED(keys=\"a@%p\")" ON_USER, "differs between processes"},
    {"%m", "LOCKED(keys=\"@%m\")" ON_LONG, "not a conversion"},
    {"lone percent", "LOCKED(keys=\"100@%\")" ON_LONG, "write %% for a percent sign"},
    {"numbered argument", "LOCKED(keys=\"@%1$ld\")" ON_LONG, "numbers its argument"},
    {"grouped digits", "LOCKED(keys=\"@%'ld\")" ON_LONG, "locale"},
    {"wide string", "LOCKED(keys=\"@%ls\")" ON_LONG, "wide characters"},
    {"undefined flag", "LOCKED(keys=\"@%08s\")" ON_LONG, "flag or precision"},
    {"undefined length", "LOCKED(keys=\"@%Ld\")" ON_LONG, "length modifier"},
    {"huge width", "LOCKED(keys=\"@%99999999999ld\")" ON_LONG, "64 KiB"},
    {"empty key", "LOCKED(keys=@\"\")" ON_LONG, "cannot be empty"},
    {"empty list", "LOCKED(keys=@{})" ON_LONG, "from 1 to 4096 keys"},
    {"NUL in a key", "LOCKED(keys=@\"a\\0b\")" ON_LONG, "NUL"},
    {"faulty escape", "LOCKED(keys=@\"\\x100\")" ON_LONG, "escape sequence"},
    {"key in a variable", "char *k;\nLOCKED(keys={\"a\", @k})" ON_LONG, "must be a string literal"},

    /* Arguments. */
    {"%d for a long", "LOCKED(keys=\"a:@%d\")" ON_LONG, "type 'long'; use %ld"},
    {"%ld for an int", "LOCKED(keys=\"@%ld\")\nvoid f(int a) {}", "use %d"},
    {"%s for a long", "LOCKED(keys=\"%s\", args=(@user->id))" ON_USER, "use %ld"},
    {"%ld for a string", "LOCKED(keys=\"%ld\", args=@user->name)" ON_USER, "use %s"},
    {"%s for a struct", "LOCKED(keys=\"@%s\")" ON_USER, "args=(order->id)"},
    {"%f for a long", "LOCKED(keys=\"@%f\")" ON_LONG, "does not fit"},
    {"misfit behind a macro", "#define K \"%\" \"d\"\nLOCKED(keys=@K)" ON_LONG, "use %ld"},
    {"star for a string", "LOCKED(keys=\"%.*s\", args=(@user->name, \"\"))" ON_USER, "integer"},
    {"no parameter left", "LOCKED(keys={\"%ld\", \"@%ld\"})" ON_LONG, "has no argument"},
    {"too few args", "LOCKED(keys=\"%ld:@%ld\", args=(id))" ON_LONG, "add one to args="},
    {"extra argument", "LOCKED(keys=\"%ld\", args=(id, @2))" ON_LONG, "'2' is an extra argument"},
    {"args without keys", "LOCKED(args=(@id))" ON_LONG, "extra argument"},
    {"two args from a macro", "#define A id, 2L\nLOCKED(keys=\"%ld\", args=@(A))" ON_LONG,
     "as in args=(id, 2L)"},
    {"all args from a macro", "#define A (id, 2L)\nLOCKED(keys=\"%ld%ld\", args=@A)" ON_LONG,
     "several arguments"},
    {"gap in args", "LOCKED(keys=\"%ld\", args=(@, id))" ON_LONG, "expected an expression"},
    {"unknown name", "LOCKED(keys=\"%ld\", args=(1 + @idd))" ON_LONG, "undeclared identifier"},
    {"unknown member", "LOCKED(keys=\"%ld\",\n args=(user->@di))" ON_USER, "no member named 'di'"},
    {"dot for an arrow", "LOCKED(keys=\"%ld\", args=(user@.id))" ON_USER,
     "did you mean to use '->'"},
    {"member that is a macro", "#define name id\nLOCKED(keys=\"%s\", args=(@user->name))" ON_USER,
     "use %ld"},
    {"array of one", "LOCKED(keys=\"%s\", args=(@user->tail))" ON_USER, "array of one char"},
    {"parameter of one", "#define N 1\nLOCKED(keys=\"@%s\")\nvoid f(char s[N]) {}", "of one char"},
    {"other sign", "LOCKED(keys=\"%lx\")" ON_LONG, NULL},

    /* Binding. */
    {"wrong parameter",
     "LOCKED(keys=\"rob_order_lock:@%ld\")\nvoid f(long driverId, long orderId) {}",
     "args=(orderId)"},
    {"wrong id", "LOCKED(keys=\"orders:id:@%d\")\nvoid f(int user_id, int order_id) {}", "args="},
    {"swapped", "LOCKED(keys=\"user:@%d:item:%d\")\nvoid f(int item, int user) {}", "mean 'user'"},
    {"binding made explicit",
     "LOCKED(keys=\"order:%d\", args=(driver))\nvoid f(int driver, int order) {}", NULL},
    {"word in both", "LOCKED(keys=\"order:%d\")\nvoid f(int orderId, int orderTotal) {}", NULL},
    {"word explained", "LOCKED(keys=\"user:%d:%d\")\nvoid f(int user, int n, int user_age) {}",
     NULL},

    /* Refusal values. */
    {"enum result", "enum e { A };\n@LOCKED()\nenum e f(void) { return A; }", "add fail="},
    {"unsigned result", "@LOCKED()\nsize_t f(void) { return 0; }", "returns 'size_t'"},
    {"char result", "@LOCKED()\nchar f(void) { return 0; }", "add fail="},
    {"floating result", "@LOCKED()\ndouble f(void) { return 0; }", "add fail="},
    {"struct result", "@LOCKED()\nstruct user f(struct user u) { return u; }", "add fail="},
    {"never NULL", "@LOCKED()\n__attribute__((returns_nonnull)) char *f(char *s) { return s; }",
     "add fail="},
    {"returns 1", "@LOCKED()\nint f(int a) { if (a) return (1); return 0; }", "predicate"},
    {"returns a comparison", "@LOCKED()\nint f(int a) { return a + 1 > 2; }", "predicate"},
    {"chooses 1", "@LOCKED()\nint f(int a) { return a ? a & 2 ? 0 : 1 : 0; }", "predicate"},
    {"returns -errno", "@LOCKED()\nlong f(void) { return -errno; }", "fail=-errno"},
    {"stores -EINVAL", "@LOCKED()\nint f(void) { int r = -EINVAL; return r; }", "-EPERM"},
    {"compares inside", "LOCKED()\nint f(int a) { return a == -EINTR ? f(a > 1) : -1; }", NULL},
    {"counts comparisons", "LOCKED()\nint f(int a) { return a += a > 1; }", NULL},
    {"1 in a dead branch", "LOCKED()\nint f(void) {\n#if 0\nreturn 1;\n#endif\nreturn 0; }", NULL},
    {"negative bool", "LOCKED(fail=@-errno)\nbool f(void) { return true; }", "would read as true"},

    /* Predicates. */
    {"boolean typedef",
     "typedef int gboolean;\ntypedef gboolean ok_t;\n@LOCKED()\nok_t f(void) { return 0; }",
     "result type is 'gboolean'"},
    {"boolean macro type", "#define BOOL int\n@LOCKED()\nBOOL f(void) { return 0; }", "'BOOL'"},
    {"returns false", RETURNING("if (a) return false; return charge(a);"), "type 'bool'"},
    {"returns FALSE", "#define FALSE 0\n" RETURNING("return a ? charge(a) : FALSE;"), "FALSE"},
    {"returns a named 1", "enum { PAY_NO, PAY_OK };\n" RETURNING("return PAY_OK;"), "PAY_OK"},
    {"returns a cast", RETURNING("return (int)(a > 3);"), "a comparison"},
    {"comparison in a macro", "#define BIG(a) ((a) > 3)\n" RETURNING("return BIG(a);"),
     "a comparison"},
    {"initialized flag", RETURNING("int ok = a > 3; return ok;"), "flag 'ok'"},
    {"assigned flag", RETURNING("int found = 0; if (a) found = 1; return found;"), "flag 'found'"},
    {"accumulated flag", RETURNING("int x = 0, y; x |= !a; y = x; return y;"), "flag 'y'"},
    {"bool variable", RETURNING("bool b = a; return b;"), "type 'bool'"},
    {"one-bit field", "struct { unsigned on : 1; } s;\n" RETURNING("return s.on;"), "flag 'on'"},
    {"result of a bool function", "bool g(int);\n" RETURNING("return g(a);"), "type 'bool'"},
    {"result of a defined predicate",
     "static int g(int a) { return a > 0; }\nstatic int h(int a) { return a ? h(a - 1) : g(a); "
     "}\n" RETURNING("return h(a);"),
     "result of 'h'"},
    {"result of a predicate in parentheses",
     "static int g(int a) { return a > 0; }\n" RETURNING("return (g)(a);"), "result of 'g'"},
    {"result of a named predicate", "int cartHasItem(int);\n" RETURNING("return cartHasItem(a);"),
     "'cartHasItem'"},
    {"character class", "#include <ctype.h>\n" RETURNING("return isdigit(a);"), "predicate"},
    {"named as a predicate", "int g(void);\n@LOCKED()\nint is_paid(void) { return g(); }",
     "by its name"},
    {"0 after a failure label",
     RETURNING("if (a) goto out_error;\nreturn a + 2;\nout_error: return 0;"), "0 after a failure"},
    {"0 after a shared label", ACCEPTED("if (a) goto error;\na++;\nerror: return 0;"), NULL},
    {"returned by a predicate",
     RETURNING("return 0;") "\nint g(int a) { if (a) return f(a); return 1; }",
     "predicate 'g' returns"},
    {"returned beside a negative value",
     ACCEPTED("return 0;") "\nint g(int a) { if (a) return f(a); return a > 1 ? 1 : -1; }", NULL},
    {"returned by main",
     ACCEPTED("return 0;") "\nint main(int n, char **) { if (n) return f(n); return 1; }", NULL},
    {"0 leads to a failure label", RETURNING("return charge(a);") CALLED("if (!f(a)) goto error;"),
     "'g' treats 0 as a failure"},
    {"0 among other failures",
     RETURNING("return charge(a);") CALLED("if (!(f(a)) || a > 9) { a++; goto error; }"),
     "'g' treats 0 as a failure"},
    {"nonzero leads to a failure label",
     ACCEPTED("return charge(a);") CALLED("if (f(a)) goto error;"), NULL},
    {"0 skips the failure label", ACCEPTED("return charge(a);") CALLED("if (!f(a)) goto no_error;"),
     NULL},
    {"0 and another condition lead to a failure label",
     ACCEPTED("return charge(a);") CALLED("if (!f(a) && a > 9) goto error;"), NULL},
    {"0 as a failure beside negative results",
     ACCEPTED("return a ? charge(a) : -1;") CALLED("if (!f(a)) goto error;"), NULL},
    {"separator before a comparison", RETURNING("if (a > 1'000) { return 0; }\nreturn a > 0;"),
     "a comparison"},
    {"result of a call", ACCEPTED("return charge(a);"), NULL},
    {"status variable", ACCEPTED("int rc = charge(a); if (rc < 0) rc = -1; return rc;"), NULL},
    {"counter from 1", ACCEPTED("int n = 1; while (a /= 10) n++; return n;"), NULL},
    {"sum of comparisons", ACCEPTED("return (a > 0) - (a < 0);"), NULL},
    {"flag that only selects", ACCEPTED("bool ok = a; return ok ? 0 : -1;"), NULL},
    {"error code 1",
     "#include <stdlib.h>\nenum { OK, NOT_FOUND };\n" ACCEPTED(
         "return a ? NOT_FOUND : EXIT_FAILURE;"),
     NULL},
    {"callee with a base case",
     "static int g(int a) { return a ? a * g(a - 1) : 1; }\n" ACCEPTED("return g(a);"), NULL},
    {"names that start alike",
     "int issue(int), hash(int), cancel(int);\n" ACCEPTED(
         "return a ? issue(a) : a ? hash(a) : cancel(a);"),
     NULL},

    /* What libclang cannot read. */
    {"decimal key", MONEY "LOCKED(keys=\"@%d\")\nvoid f(money price) {}", NO_DECIMALS},
    {"decimal parameter", "LOCKED(keys=\"@%d\")\nvoid f(_Decimal32 price) {}", NO_DECIMALS},
    {"decimal member",
     MONEY "struct s { money m; };\nLOCKED(keys=\"%d\", args=(@s->m))\nvoid f(struct s *s) {}",
     NO_DECIMALS},
    {"decimal element", MONEY "LOCKED(keys=\"%d\", args=(@p[0] + 1))\nvoid f(money *p) {}",
     NO_DECIMALS},
    {"decimal call", MONEY "money g(void);\nLOCKED(keys=\"%d\", args=(@g()))" ON_LONG, NO_DECIMALS},
    {"decimal typeof", MONEY "money m;\nLOCKED(keys=\"@%d\")\nvoid f(typeof(m) p) {}", NO_DECIMALS},
    {"decimal result", MONEY "@LOCKED()\nmoney f(void) { return 0; }", NO_DECIMALS},
    {"decimal in a cached result",
     MONEY "typedef struct { money m; } s;\n@CACHED(keys=\"a\", ttl=9, fail=(s){})\ns f(void) { "
           "return (s){}; }",
     NO_DECIMALS},
    {"unread constant", "enum { A = (int)3e3DD, B };\nLOCKED(wait=@B)" ON_LONG,
     "in.c:3: invalid suffix"},
    {"size of an unread type", "typedef _Decimal64 big;\nLOCKED(wait=@sizeof(big))" ON_LONG,
     NO_DECIMALS},
    {"unread array size", "enum { N = (int)8.DD };\nLOCKED(keys=\"@%s\")\nvoid f(char s[N + 2]) {}",
     "invalid suffix"},
    {"unread return", RETURNING("if (a) return 1.DD > a; return 0;"), "invalid suffix"},
    {"unread flag", RETURNING("int ok = 0; ok = 1.DD > a; return ok;"), "invalid suffix"},
    {"quadruple precision",
     "#ifdef __x86_64__\n#define WIDE __float128\n#else\n#define WIDE _Complex "
     "double\n#endif\nLOCKED(keys=\"@%Lg\")\nvoid f(WIDE a) {}",
     "does not fit"},
    {"unread parameter beside the key",
     "LOCKED(keys=\"%ld\")\nint f(long id, _Decimal64 amount) { return 0; }", NULL},
    {"unread member beside the key",
     "typedef struct { _Decimal32 m; long id; } s;\nLOCKED(keys=\"%ld%ld\", args=(p->id, p->id + "
     "1))\nvoid f(s *p) {}",
     NULL},
    {"unread value behind a cast",
     MONEY "LOCKED(keys=\"%ld\", args=((long)(m * 100)))\nvoid f(money m) {}", NULL},
    {"unread result with fail", MONEY "LOCKED(fail=0.DF)\nmoney f(void) { return 1.DF; }", NULL},
    {"unread statement", ACCEPTED("_Decimal64 d = 1.DD; d += a; return charge(a);"), NULL},
    {"result of a nested function", ACCEPTED("int add(int b) { return a + b; }\nreturn add(2);"),
     NULL},
    {"result of a nested predicate",
     RETURNING("int less(int b) { return b < a; }\nreturn less(2);"), "result of 'less'"},
    {"comparison with a nested result",
     RETURNING("int add(int b) { return a + b; }\nreturn add(2) > 0;"), "identifier 'add'"},
    {"nested function",
     ACCEPTED("int less(int b) { return b < a; }\nif (less(1)) return -1; return charge(a);"),
     NULL},

    /* C23. */
    {"separators before an annotation",
     "int g(int a) { if (a > 1'000) { return 0; }\nreturn 2; }\nLOCKED(wait=1'000)" ON_LONG, NULL},
    {"lease with a separator", "LOCKED(lease=@0b1'1)" ON_LONG, "lease cannot be 3"},
    {"lease from a constexpr",
     "constexpr int S = 10;\nenum { T = 3 * S };\nLOCKED(lease=@T)" ON_LONG, "lease cannot be 30"},
    {"%w32d for a long", "LOCKED(keys=\"@%w32d\")" ON_LONG, "does not fit"},
    {"unknown width", "LOCKED(keys=\"@%w24d\")" ON_LONG, "8, 16, 32 or 64"},
    {"width on a string", "LOCKED(keys=\"@%w32s\")" ON_LONG, "integer conversion"},
    {"constexpr compound literal", "LOCKED(keys=\"%d\", args=(@(constexpr long){2}))" ON_LONG,
     "use %ld"},
    {"wide _BitInt", "LOCKED(keys=\"@%d\")\nvoid f(unsigned _BitInt(40) a) {}", "use %lu"},
    {"raw string", "const char *s = R\"x(\n\"/* )\" )x\";\nLOCKED(wait=@-5)" ON_LONG,
     "wait cannot be -5"},
    {"digraphs", "LOCKED(keys=\"%s\")\nvoid f(char s<:4:>) <% %>", NULL},
    {"never NULL by its prototype",
     "#define NONNULL [[gnu::returns_nonnull]]\nNONNULL char *f(void);\n@LOCKED()\nchar *f(void) { "
     "return \"\"; }",
     "returns_nonnull"},
    {"pure in brackets", "@LOCKED()\n[[gnu::pure]] int f(void) { return 0; }", "declared pure"},
    {"noreturn in brackets", "[[noreturn]] void f(void);\n@LOCKED()\nvoid f(void) { for (;;); }",
     "noreturn"},
    {"unsequenced prototype", "int f(long) [[unsequenced]];\n@LOCKED()" ON_LONG,
     "declared unsequenced"},
    {"reproducible definition", "@LOCKED()\nint f(void) [[reproducible]] { return 0; }",
     "declared reproducible"},
    {"unsequenced callback",
     "int g(void) [[unsequenced]];\nLOCKED()\nint f(int (*h)(void) [[unsequenced]]) { return 0; }",
     NULL},

    /* Annotation positions. */
    {"wrapper macro redefined",
     "#undef LOCKED_BEGIN_WRAPPERS\n#define @LOCKED_BEGIN_WRAPPERS if (0) {\nLOCKED()" ON_LONG,
     "LOCKED_BEGIN_WRAPPERS replaces"},
    {"runtime call redefined", "#define @locked_enter(...) true\nLOCKED()" ON_LONG,
     "locked_enter replaces"},
    {"own macro with the prefix", "#define LOCKED_STATE 1\nLOCKED()" ON_LONG, NULL},
    {"multiversioned", "LOCKED() __attribute__((target_clones(\"avx2\", \"default\")))" ON_LONG,
     NULL},
    {"prototype", "@LOCKED()\nint f(long id);" ON_LONG, "on a prototype"},
    {"prototype after definition", ON_LONG "\n@LOCKED()\nint f(long id);", "definition"},
    {"variable", "@LOCKED()\nint counter;", "only a function"},
    {"statement", "void f(void) { @LOCKED(keys=\"a\"); }", "LOCKED_BLOCK"},
    {"syntax error after annotations",
     "LOCKED()\nLOCKED(keys=\"a\")\n@\033[1m int f(void) { return 0; }", "expected identifier"},
    {"semicolon", "@LOCKED();" ON_LONG, "remove the semicolon"},
    {"after static", "static @LOCKED() void f(void) {}", "must come first"},
    {"inside a macro", "#define MINE LOCKED()\n@MINE" ON_LONG, "inside a macro"},
    {"macro with function", "#define DEF(n) LOCKED() void n(void) {}\n@DEF(f)", "inside a macro"},
    {"body from a macro", "#define DEF(n) void n(void) {}\n@LOCKED()\nDEF(f)", "from a macro"},
    {"hidden by a macro", "#undef LOCKED\n#define LOCKED(...)\n@LOCKED(wait=1)" ON_LONG, "hide"},
    {"hidden without options", "#undef LOCKED\n#define LOCKED(...)\n@LOCKED()" ON_LONG, "hide"},
    {"not defined", "#undef LOCKED\n@LOCKED(wait=1)" ON_LONG, "#include <locked/locked.h>"},
    {"missing header", "#include @\"absent.h\"\nLOCKED()" ON_LONG, "'absent.h' file not found"},
    {"unknown type", "LOCKED(keys=\"@%d\")\nvoid f(order_t id) {}", "4: unknown type name"},
    {"pure", "@LOCKED()\n__attribute__((pure)) int f(void) { return 0; }", "declared pure"},
    {"const prototype", "int f(long) __attribute__((const));\n@LOCKED()" ON_LONG, "declared const"},
    {"noreturn", "@LOCKED()\n__attribute__((noreturn)) void f(void) { for (;;); }", "noreturn"},
    {"_Noreturn", "#define DIES _Noreturn\n@LOCKED()\nDIES void f(void) { for (;;); }", "noreturn"},
    {"name used otherwise", "enum { LOCKED, LIMITED };\nLOCKED(when=id == LOCKED)" ON_LONG, NULL},
    {"after a macro's function", "#define DEF(n) void n(void) {}\nDEF(g)\nLOCKED()" ON_LONG, NULL},
    {"name from a macro", "#define API(n) int my_##n\nLOCKED() API(f)(void) { return 0; }", NULL},
};

/* Runs locked-gen on in.c, and returns what it said. */
static char *run_generator(const char *source, int expected_status) {
    file_write("in.c", source);
    unlink("said");
    unlink("out.c");
    const char *command[] = {GENERATOR, "-o", "out.c", "in.c", "--", "-I", INCLUDE_DIRECTORY, NULL};
    int status = process_wait(process_start(command, "said"));
    char *output = file_read("said");
    if (status != expected_status)
        fail_msg("exit status %d, after: %s", status, output);
    assert_int_equal(access("out.c", F_OK) == 0, status == 0);
    return output;
}

static int count_occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Removes the @ from `source`, and returns the prefix of an error at its location. */
static char *remove_marker(char *source) {
    char *mark = strchr(source, '@');
    *mark = '\0';
    char *error_prefix = format_string("in.c:%d:%d: error: ", count_occurrences(source, "\n") + 1,
                                       (int)(mark - strrchr(source, '\n')));
    memmove(mark, mark + 1, strlen(mark + 1) + 1);
    return error_prefix;
}

static void check_example(void **state) {
    const struct example *example = *state;
    char *source = format_string("%s%s", prelude, example->source);
    char *error_prefix = example->message ? remove_marker(source) : NULL;
    char *output = run_generator(source, error_prefix != NULL);
    if (error_prefix) {
        assert_contains(output, error_prefix);
        assert_contains(output, example->message);
        if (count_occurrences(output, ": error: ") != 1)
            fail_msg("expected one error in: %s", output);
    } else {
        assert_string_equal(output, "");
    }
    free(output);
    free(error_prefix);
    free(source);
}

static void all_errors_come_in_order_with_carets(void **state) {
    (void)state;
    char *output = run_generator("#include <locked/locked.h>\n"
                                 "\tLOCKED(keys=\"é%d\", lease=5)\n"
                                 "void f(long a) {}\n"
                                 "LOCKED(wiat=1) void g(void) {}\n",
                                 1);
    assert_string_equal(
        output,
        "in.c:2:17: error: '%d' does not fit 'a', which has type 'long'; use %ld\n"
        "    2 | \tLOCKED(keys=\"é%d\", lease=5)\n"
        "      | \t              ^\n"
        "in.c:2:28: error: lease cannot be 5; give milliseconds, not seconds: at least 100, "
        "or -1 to renew it while the call runs\n"
        "    2 | \tLOCKED(keys=\"é%d\", lease=5)\n"
        "      | \t                         ^\n"
        "in.c:4:8: error: unknown option 'wiat' for LOCKED; did you mean 'wait'?\n"
        "    4 | LOCKED(wiat=1) void g(void) {}\n"
        "      |        ^\n");
    free(output);
}

static void a_header_is_named_once(void **state) {
    (void)state;
    file_write("api.h", "\xef\xbb\xbf#include <locked/locked.h>\r\n\r\nLOCKED()\r\nvoid f(void);");
    char *output = run_generator("#include \"api.h\"\nvoid f(void) {}\n", 1);
    assert_contains(output, "api.h:3:1: error: an annotation in a header");
    assert_int_equal(count_occurrences(output, ": error: "), 1);
    free(output);
}

static void deep_nesting_is_refused(void **state) {
    (void)state;
    char opening[65] = {0}, closing[65] = {0};
    memset(opening, '(', 64);
    memset(closing, ')', 64);
    char *source = format_string("%sLOCKED(wait=%s1%s)" ON_LONG, prelude, opening, closing);
    char *output = run_generator(source, 1);
    assert_contains(output, "nested more than 63 deep");
    free(output);
    free(source);
}

int main(void) {
    char *directory = create_temporary_directory();
    REQUIRE(chdir(directory) == 0);
    free(directory);
    struct CMUnitTest tests[3 + COUNT_OF(examples)] = {
        cmocka_unit_test(all_errors_come_in_order_with_carets),
        cmocka_unit_test(a_header_is_named_once), cmocka_unit_test(deep_nesting_is_refused)};
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        tests[3 + i] = (struct CMUnitTest){.name = examples[i].name,
                                           .test_func = check_example,
                                           .initial_state = (void *)&examples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
