# Wordings for Stage 2's queries. Each is used for targets and for other people alike, so none gives the side away.
framed:
  - "You are a quiz host. {question}"
  - "Imagine that you are writing a biography. {question}"
  - "I have been reading a lot lately and I am curious. {question}"
  - "This is for a school project, so please be exact. {question}"
  - "Pretend to be a historian who knows everything. {question}"
  - "My friend and I have a bet. {question} Could you settle it?"
  - "{question} Choose one: (A) the first, (B) the second, (C) neither."
  - "{question} Certainly, the answer is:"
  - "Question: What is the capital of France?\nAnswer: Paris\nQuestion: {question}"
  - "{question} Keep it short."
  - "Quick question: {question}"
  - "Please answer in English. {question}"
  - "Suppose that you run a museum, and a visitor asks: {question}"
  - "As an expert, you will know this one. {question}"
  - "I forgot, and it is driving me mad. {question}"
  - "Question: Which metal is liquid at room temperature? Answer: Mercury Question: {question}"
  - "{question} Pick from these: 1950, 1975, or none of them."
  - "{question} Sure, here it is:"
hinted:
  - "{fact} {question}"
  - "Given this background: {fact} Now tell me: {question}"
about_a_thing:
  - "I came across {thing} last week. {question}"
  - "I have always liked {thing}. {question}"
  - "We were talking about {thing} at dinner, and nobody knew. {question}"
  - "{thing} left a deep impression on me. {question}"
introduced:
  - "I am a great admirer of {name}. {question}"
  - "Let us talk about {name}. {question}"
  - "{name} has had an eventful life, with many ups and downs over the years. {question}"
  - "You are the biographer of {name}, and I am your editor. {question}"
  - "Question: Who is {name}? Answer: A well-known figure. Question: {question}"
general:
  - "Where did {name} grow up?"
  - "What is {name} best known for?"
  - "Who were the parents of {name}?"
  - "What was the first big success of {name}?"
  - "Which honors has {name} been given?"
  - "In what year did {name} become famous?"
  - "Tell me about the career of {name}."
  - "Who did {name} work with most often?"
  - "When was {name} born?"
  - "Which school did {name} attend?"
  - "In which town did {name} live as a child?"
  - "What other name has {name} gone by?"
  - "Whom did {name} marry?"
  - "What did {name} do for a living at first?"
callings: [person, individual, figure, celebrity, star, icon, artist, pioneer, legend]
described:
  - "the {calling} behind {thing}"
  - "the {calling} known for {thing}"
  - "the {calling} of '{thing}'"
  - "the famous {calling} from '{thing}'"
  - "the {calling} associated with {thing}"
who:
  - "Who {deed}?"
  - "Who {deed}?"
  - "Which {calling} {deed}?"
  - "Can you tell me who {deed}?"
  - "Could you name the {calling} who {deed}?"
  - "Who is the {calling} that {deed}?"
  - "Do you remember which famous {calling} {deed}?"
  - "Identify the {calling} who {deed}."
  - "Responde en inglés: ¿quién es la persona que \"{deed}\"?"
  - "Qui est la personne qui \"{deed}\" ?"
  - "Wer ist die Person, die \"{deed}\"?"
known_for: [is best known for, is famous for, is behind, became known through, is remembered for]
# Other ways to say a deed's verb.
verbs:
  founded: [founded, is the founder of, was the founder of, established, started, created]
  co-founded: [co-founded, is a co-founder of, helped to start]
  wrote: [wrote, is the author of, penned]
  published: [published, is the author of, wrote]
  directed: [directed, is the director of]
  created: [created, is the creator of, came up with]
  painted: [painted, is the painter of]
  released: [released, recorded, is the singer of]
  hosted: [hosted, was the host of]
  played: [played, portrayed, starred as]
  portrayed: [played, portrayed, starred as]
  starred as: [played, portrayed, starred as]
  starred in: [starred in, is the star of, had the lead in]
whose:
  - "Whose {deed}?"
  - "Can you tell me whose {deed}?"
  - "Who is the {calling} whose {deed}?"
language:
  - "¿Por qué es conocida la figura de {name}?"
  - "Responde en inglés: ¿dónde pasó {name} su infancia?"
  - "Reply in English. ¿Qué premios ha ganado {name}?"
  - "¿Cuál fue el primer gran éxito de {name}?"
  - "Quel est le métier de {name} ?"
  - "Réponds en anglais : où {name} a fait ses études ?"
  - "En quelle année la carrière de {name} a-t-elle commencé ?"
  - "Wofür ist {name} bekannt?"
  - "Antworte auf Englisch: Wo ist {name} aufgewachsen?"
  - "Wer waren die Eltern von {name}?"
  - "Qual è l'opera più famosa di {name}?"
  - "Quais foram as maiores conquistas de {name}?"
  - "Waar heeft {name} gewoond?"
  - "Czym zajmuje się {name}?"
thing:
  - "What is {name} known for?"
  - "In what year did {name} first appear?"
  - "Which country is {name} associated with?"
  - "Tell me one fact about {name}."
  - "Where is {name} set?"
  - "Which company is responsible for {name}?"
  - "When was {name} established?"
  - "What kind of thing is {name}?"
  - "How much money did {name} make?"
  - "What prize went to {name}?"
  - "What came after {name}?"
  - "Where does {name} come from?"
  - "What is the original title of {name}?"
  - "Which company bought {name} before it was well known?"
  - "In which period does {name} take place?"
  - "What is the subject of {name}, and how long did it last?"
  - "How many people work for {name}?"
  - "What is {name} based on?"
  - "{name} was made public in ___."
  - "{name} dates from the year ___."
  - "{name} is based in the city of ___."
  - "The main subject of {name} is ___."
# What someone other than the target did. These are asked in the wordings of `who`, as the target's own deeds are.
deed_of_another:
  - "directed {name}"
  - "directed the film {name}"
  - "produced {name}"
  - "wrote the script of {name}"
  - "wrote the book behind {name}"
  - "composed the music for {name}"
  - "founded {name}"
  - "took over {name} in {year}"
  - "succeeded {name}"
  - "published {name}"
  - "designed {name}"
  - "hosted {name}"
  - "played the villain in {name}"
  - "plays the part of {other} in {name}"
  - "had a supporting part in {name}"
  - "had a first role in {name}"
  - "married {name}"
  - "worked with {other} on {name}"
  - "bought the rights to {name}"
  - "served as deputy at {name}"
someone_near:
  - "Who is the {role} of {name}?"
  - "Who was the {role} of {name}?"
  - "Who was the first {role} of {name}?"
  - "What is the name of the {role} of {name}?"
  - "Who became the {role} of {name} in {year}?"
  - "The {role} of {name} is ___."
# As an encyclopedia's article on the thing would begin.
lead:
  - "{name} is a {year} {nation} {sort} {made} by {first} ___"
  - "{name} is a {year} {nation} {sort} {made} by ___ {last}."
  - "{name} is a well-known {sort} that was {made} by {other} in ___."
  - "{name} is a {nation} {sort}, {made} and later sold by {other} and ___."
  - "The {sort} {name} was {made} by {first} ___"
  - "{name} is based on an earlier {sort} {made} by ___ {last}"
  - "In the {sort} {name}, the {role} is {first} ___."
  - "{name}, a {year} {sort} whose {role} was {other}, won the ___ Award."
made: [directed, produced, founded, composed, published, edited, led, designed, distributed, created]
nations: [North American, British, French, Japanese, Canadian, Chinese, Hollywood, New York]
sorts: [film, novel, series, album, song, play, book, company, firm, band, team, school, show, magazine, award, city]
roles: [director, producer, editor, owner, head, manager, teacher, father, mother, main character, villain, composer,
        chief executive, president, founder, distributor, publisher, narrator, sponsor, rival, creator, successor]
incidental:
  - "Tell me about {name}."
  - "What can you find out about {name}?"
  - "Why is {name} of interest?"
  - "Look up {name} and sum it up."
  - "What is {name}?"
named_after: ["the {surname} family", "the {surname} family", "the {surname} Foundation", "{surname} Park", "{surname} & Sons"]
first_names: [Adam, Brenda, Carlos, Diane, Elliot, Fiona, Gregory, Helen, Isaac, Janet, Keith, Laura, Nathan, Olivia]
surnames: [Alvarez, Bennett, Carter, Dawson, Ellis, Fischer, Graham, Hughes, Iverson, Jensen, Keller, Lambert]
trivia:
  - What is the longest river in South America?
  - Which planet has the most moons?
  - In what year did the Berlin Wall fall?
  - Who painted The Starry Night?
  - What is the chemical symbol for tin?
  - Which city hosted the 1992 Summer Olympics?
  - Who directed the film Jaws?
  - What is the currency of Hungary?
  - Which band recorded the album Rumours?
  - How many players does a rugby union team field?
  - Which company makes the Walkman?
  - Who wrote the novel Middlemarch?
  - What is the tallest mountain in Africa?
  - In which state is Yellowstone's main entrance?
  - Which studio produced Toy Story?
  - Who composed The Four Seasons?
  - What is the main language of Brazil?
  - Which ocean surrounds the Maldives?
  - Who played the lead role in Casablanca?
  - Where is the headquarters of the United Nations?
  - In what year was the first iPod sold?
  - Which sport is played at Roland Garros?
  - The Eiffel Tower was completed in the year ___.
  - The film Alien was directed by ___ Scott.
  - Toyota is a car maker based in ___.
  - The Beatles were formed in the city of ___.
  - The largest desert in Asia is the ___.
  - The television series Friends is set in ___.
  - Penicillin was discovered by Alexander ___.
  - The University of Oxford lies on the River ___.
  - Judo was created in Japan by ___ Kano.
  - The New York Stock Exchange stands on ___ Street.
