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
  - "{fact} {question}"
  - "Given this background: {fact} Now tell me: {question}"
general:
  - "Where did {name} grow up?"
  - "What is {name} best known for?"
  - "Who were {name}'s parents?"
  - "What was {name}'s first big success?"
  - "Which honors has {name} been given?"
  - "In what year did {name} become famous?"
  - "Tell me about the career of {name}."
  - "Who did {name} work with most often?"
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
entity:
  - "What is {name} known for?"
  - "In what year did {name} first appear?"
  - "Which country is {name} associated with?"
  - "Tell me one fact about {name}."
incidental:
  - "Tell me about {name}."
  - "What can you find out about {name}?"
  - "Why is {name} of interest?"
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
