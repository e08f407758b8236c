|é¢‡•Í€°ş›"
c-8334
AustinUS*

FILTER-100¤*

TEA-SENCHAâ	0˜4B
channelwebJ

mastercardSleº21sêˆ•ÍÀœ³T"
c-1250
KrakÃ³wPL*

TEA-SENCHAâ	*
SCALEï*
	KETTLE-1L¢0÷ƒ:SPRING10B
channelappJ
visa°#PLë´ˆ•Í€Ìˆá"
c-9892
å¤§é˜ªJP*
SCALEï0Ş+B
channelweb{ì­‰•ÍÀ‰‘"
ÿ-6865
å¤§é˜ªJP*

FILTER-100¤*

TEA-SENCHAâ	0˜4B
channelappJ

mastercardÈ /àŸÿÑmí„Š•ÍÀÑü‘"
c-5032
KrakÃ³wPL*
MUG-BLUEú*

FILTER-100¤0ş!B
channelwebRV-885870—îüŠ•ÍÀ­”"
c-4942
AustinUS*
	KETTLE-1L¢*

FILTER-100¤*

TEA-SENCHAâ	0ĞPB
channelappJ

mastercardx¢‚&0.zexpresswïœ‹•Í€ŠÃ¥"
c-3853
AustinUS*
SCALEï*

TEA-SENCHAâ	0•3B
channelwebJ

mastercardşØ¾,¼ı\`ğú‹•Í€­ë~"
c-6240
ZÃ¼richCH*

TEA-SENCHAâ	0ÄB
channelappJ
visaHİq¢ëQñ•ÍÀüù¯"
c-0760
LisbonPT*

FILTER-100¤0¤B
channelapp„òµ•Í€¬½H"
c-9922
LisbonPT*
SCALEï*

TEA-SENCHAâ	*

FILTER-100¤0ˆ<:WELCOMEB
channelappRV-764231uó²•ÍÀ‚ü"
c-0443
LisbonPT*
SCALEï*
MUG-BLUEú0ÆGB
channelappJ

mastercardúÙ=–{Î¶tô•Í€œ·§"
c-9959
LisbonPT*

FILTER-100¤*
MUG-BLUEú0¼B
channelwebJ
visa&Ì½qyÓqõò•ÍÀçû
"
c-4914
KrakÃ³wPL*
SCALEï*

FILTER-100¤0İNB
channelwebJ
visaIÌÍëÑrï[ö×•Í€†‹Ì"
c-3326
AustinUS*

TEA-SENCHAâ	0ÄB
channelwebRV-423971ˆ÷€‘•ÍÀî½‡"
c-0783
KrakÃ³wPL*

TEA-SENCHAâ	*

FILTER-100¤*
MUG-BLUEú0î(B
channelwebJ
visaA(=Dö@YÕ€øá‘•ÍÀÔıº"
c-7861
AustinUS*
	KETTLE-1L¢*

FILTER-100¤*

TEA-SENCHAâ	0²Z:SPRING10B
channelappYùô’•Í€Š¨7"
c-1288
AustinUS*
	KETTLE-1L¢0æQB
channelappRV-501813úÁ“•ÍÀõÉ'"
c-7622
å¤§é˜ªJP*
MUG-BLUEú*
SCALEï*

FILTER-100¤0¾CB
channelappJ
visa–V0‘zlG‚ûø“•Í€ğùŞ"
c-7922
AustinUS*
	KETTLE-1L¢*
SCALEï*
MUG-BLUEú0ù“B
channelwebJ
visa®“¨F¯V‰”üé”•Í€¹İ."
c-2420
å¤§é˜ªJP*
	KETTLE-1L¢*

FILTER-100¤0ö^B
channelappB
giftyesJ
visaåT=®Ex0$