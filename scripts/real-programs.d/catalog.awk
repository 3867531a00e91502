# Writes a message catalog. With template=1 every message is slightly changed and untranslated,
# so that msgmerge has to search for each one's nearest match, which is the part it runs in parallel.
BEGIN {
    print "msgid \"\"\nmsgstr \"Content-Type: text/plain; charset=UTF-8\\n\"\n"
    count = split("open close read write file folder socket cannot failed while after before", words)
    srand(1)
    for (message = 1; message <= 800; message++) {
        text = "message " message
        for (i = 0; i < 7; i++)
            text = text " " words[1 + int(rand() * count)]
        if (template)
            printf "msgid \"%s again\"\nmsgstr \"\"\n\n", text
        else
            printf "msgid \"%s\"\nmsgstr \"%s\"\n\n", text, toupper(text)
    }
}
