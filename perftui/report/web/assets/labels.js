// Shortening names so that they can still be told apart.

/** Return a long name shortened in its middle, as long names often differ only at their end. */
function abridged(name, most = 44) {
  const head = Math.floor((most - 1) / 3);
  return name.length > most ? `${name.slice(0, head)}…${name.slice(head + 1 - most)}` : name;
}

/** Return the number of characters with which all the names begin. */
function commonStart(names) {
  let length = 0;
  while (names.every((name) => length < name.length && name[length] === names[0][length])) length++;
  return length;
}

/** Return labels for several different names that all show the place where the names first differ. */
function labelsAtDifference(names, most) {
  const common = commonStart(names),
    longest = Math.max(...names.map((name) => name.length));
  // The names' ends are shown if they fit. Otherwise half of each label comes before the difference.
  const toEnd = longest + 1 - most;
  let start = toEnd <= common ? toEnd : Math.max(0, common - Math.floor(most / 2));
  const word = names[0].slice(start - 1, common).search(/[^\p{L}\p{N}.]/u);
  if (start > 0 && word >= 0) start += word;
  return names.map((name) => clipped(`${start ? "…" : ""}${name.slice(start)}`, most));
}

/** Return a label of at most `most` characters for each name. Different names get different labels. */
function shortLabels(names, most) {
  const long = [...new Set(names)].filter((name) => name.length > most),
    labels = new Map(long.map((name) => [name, abridged(name, most)]));
  const relabel = (group) => {
    labelsAtDifference(group, most).forEach((label, at) => labels.set(group[at], label));
    for (const alike of grouped(group, (name) => labels.get(name)).values()) {
      if (alike.length > 1 && alike.length < group.length) relabel(alike);
    }
  };
  if (long.length > 1 && commonStart(long) >= most / 2) relabel(long);
  for (const alike of grouped(long, (name) => labels.get(name)).values())
    if (alike.length > 1) relabel(alike);
  // Names that differ in too many places for their labels to show them all are numbered.
  for (const alike of grouped(long, (name) => labels.get(name)).values()) {
    if (alike.length > 1)
      alike.forEach((name, at) => labels.set(name, `${clipped(labels.get(name), most - 3)}#${at + 1}`));
  }
  return names.map((name) => labels.get(name) ?? name);
}
