"""Ways in which platforms wrap a comment. None changes what it says."""

import html

_SHAPES = {
    "paragraph": "<p>{}</p>",
    "blocks": '<div class="md"><blockquote><p>{}</p></blockquote>\n</div>',
    "anchor": '<a href="https://example.org/p/1?a=1&amp;b=2" rel="nofollow noopener">{}</a>',
    "styled": '<span style="color: rgb(13, 55, 139)"><b>{}</b></span><br/>',
    "alt": '<img src="a.png" alt="{}">',
    "mastodon": '<p><span class="h-card"><a href="https://social.example/@ines" class="u-url '
    'mention">@<span>ines</span></a></span> {}</p><p><a href="https://example.org/a"><span '
    'class="invisible">https://</span><span>example.org/a</span></a></p>',
    "bold": "**{}**",
    "italic": "_{}_",
    "struck": "~~{}~~",
    "spoiler": "||{}||",
    "reddit spoiler": ">!{}!<",
    "quoted": "> {}",
    "code": "```\n{}\n```",
    "markdown link": "[{}](https://example.org/x)",
    "bbcode": "[quote=bob][b][color=red]{}[/color][/b][/quote]",
    "bbcode link": "[url=https://example.org]{}[/url]",
    "link after": "{} https://example.org/a/b?c=1",
    "link before": "www.example.org {}",
    "mentions": "@maria_k @bob {} @user",
    "discord": "<@!912345678901234567> {} <:kekw:912345678901234567>",
    "slack": "<@U024BE7LH> <https://example.org|{}>",
    "custom emoji": "{} :blobcat: :party_parrot:",
    "colour": "§c§l{}§r",
}
WRAPPERS = {name: shape.format for name, shape in _SHAPES.items()} | {
    "no-break spaces": lambda text: text.replace(" ", "&nbsp;"),
    "line breaks": lambda text: text.replace(" ", "<br>"),
    "entities": lambda text: "".join(f"&#{ord(character)};" for character in text),
    "escaped": lambda text: html.escape(f"<p>{html.escape(text)}</p>"),
    "link inside": lambda text: text.replace(" ", " https://example.org/a ", 1),
}
