output "e00" { value = 1 + 2 * 3 - 4 / 8 % 3 }
output "e01" { value = -var.size }
output "e02" { value = "5" + 1 }
output "e03" { value = !true || 2 >= 1 && "a" != "b" }
output "e04" { value = var.nothing == null }
output "e05" { value = var.names == ["b", "a"] }
output "e06" { value = var.names == tolist(["b", "a"]) }
output "e07" { value = var.size > 1 ? "big" : "small" }
output "e08" { value = "${var.size}-${true}-$${x}" }
output "e09" { value = "%{for i, n in var.names}${i}=${n}%{if i == 0},%{endif}%{endfor}" }
output "e10" { value = [for n in var.names : upper(n) if n != "a"] }
output "e11" { value = { for k, v in var.sites : k => v.timeout * 6 } }
output "e12" { value = { for k, v in var.sites : v.tier => k... } }
output "e13" { value = [for n in toset(var.names) : n] }
output "e14" { value = values(var.sites)[*].tier }
output "e15" { value = var.nothing[*] }
output "e16" { value = var.size[*] }
output "e17" { value = [{ a = [{ b = 1 }, { b = 2 }] }][*].a[*].b }
output "e18" { value = [{ a = 1 }].*.a }
output "e19" { value = var.sites }
output "e20" { value = var.sites["leeds"].retry.limit }
output "e21" { value = var.not_null }
output "e22" { value = var.from_auto }
output "e23" { value = var.loose }
output "e24" { value = { (var.names[0]) = 1, "c d" = 2, e = null } }
output "e25" { value = try(var.sites.york.tier, var.names[7], "none") }
output "e26" { value = try({ a = var.sites.york }, "none") }
output "e27" { value = [can(var.names[1]), can(tonumber("x")), can(regex("^b", var.names[0]))] }
output "e28" { value = [abs(-2), ceil(1.2), floor(1.8), log(8, 2), max(1, 3), min([4, 2]...), parseint("ff", 16), pow(2, 10), signum(-3), sum([1, 2.5])] }
output "e29" { value = [chomp("a\n"), indent(2, "a\nb"), lower("Ab"), upper("Ab"), title("a b"), strrev("abc"), substr("abcdef", 1, 3), substr("abc", -2, -1)] }
output "e30" { value = [trim("?a!", "!?"), trimprefix("aab", "a"), trimsuffix("q.fifo", ".fifo"), trimspace(" a ")] }
output "e31" { value = [startswith("abc", "ab"), endswith("abc", "b"), strcontains("abc", "b")] }
output "e32" { value = [format("%s-%03d-%.1f-%v-%q", "a", 7, 1.25, true, "b"), formatlist("%s:%s", var.names, "x")] }
output "e33" { value = [join("-", var.names, ["c"]), split(",", "a,,b"), split(",", "")] }
output "e34" { value = [replace("a.b.c", ".", "-"), replace("a1b22", "/[0-9]+/", "<$0>"), replace("a/b", "/", "-")] }
output "e35" { value = [regex("(\\w+):(\\w+)", "a:b"), regex("(?P<x>\\d+)", "a12"), regexall("\\d", "a1b2")] }
output "e36" { value = [coalesce("", null, "a"), coalesce(null, 0, 1), coalesce(null, false), coalescelist([], ["a"])] }
output "e37" { value = [compact(["a", "", null]), concat(["a"], var.names), distinct(["a", "b", "a"]), flatten([["a", ["b"]], []]), reverse(var.names)] }
output "e38" { value = [contains(var.names, "a"), element(var.names, 3), index(var.names, "a"), one([]), one(["a"]), slice(var.names, 0, 1), sort(var.names)] }
output "e39" { value = [length("héllo"), length(var.names), length(var.sites), length({})] }
output "e40" { value = [lookup({ a = 1 }, "a", 2), lookup({ a = 1 }, "b", 2), lookup({ a = null }, "a", 2), lookup({ a = 1 }, "b", null)] }
output "e41" { value = merge({ a = 1, b = 2 }, null, { b = "x" }, [{ c = 3 }]...) }
output "e42" { value = [keys(var.sites), zipmap(var.names, [1, 2]), chunklist([1, 2, 3], 2), range(3), range(1, 7, 2)] }
output "e43" { value = [setunion(["b"], ["a"]), setintersection(["a", "b"], ["b"]), setsubtract(["a", "b"], ["b"]), setproduct(["a"], [1, 2])] }
output "e44" { value = [alltrue([]), alltrue([true, "true"]), alltrue([true, false]), anytrue([]), anytrue([false, true])] }
output "e45" { value = [matchkeys(["x", "y"], ["a", "b"], ["b"]), transpose({ a = ["1", "2"], b = ["2"] })] }
output "e46" { value = [tostring(1.50), tonumber("07"), tobool("true"), tolist(["a", 1]), toset(["b", "a", "b"]), tomap({ a = 1, b = "c" }), tostring(null)] }
output "e47" { value = jsonencode({ b = [1, "<x>", null], a = { c = true } }) }
output "e48" { value = [jsondecode("{\"a\":[1.5,null]}"), yamldecode("a: [yes, 010, '1']\nb: {c: ~}"), csvdecode("a,b\n1,2")] }
output "e49" { value = yamlencode({ a = [1, "b"] }) }
output "e50" { value = [base64encode("é"), base64decode("w6k="), urlencode("a b/c"), md5("a"), sha1("a"), sha256("a"), base64sha256("a")] }
output "e51" { value = [basename("a/b.zip"), dirname("a/b.zip"), path.module, path.root, terraform.workspace] }
output "e52" { value = [file("${path.module}/policy.tftpl"), fileexists("none"), fileset(path.module, "*.{tftpl,tfvars}"), filemd5("policy.tftpl")] }
output "e53" { value = templatefile("policy.tftpl", { names = var.names }) }
output "e54" { value = [formatdate("YYYY-MM-DD", "2020-01-02T03:04:05Z"), timeadd("2020-01-02T03:04:05Z", "1h")] }
output "e55" { value = nonsensitive(sensitive("a")) }
output "e56" { value = [local.heredoc, local.overridden] }
