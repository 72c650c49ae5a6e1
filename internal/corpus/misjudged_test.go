package corpus

// misjudged are the entries that the judge gets wrong. Their labels are right, so fix the judge.
var misjudged = []string{}
