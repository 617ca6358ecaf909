# Examples of what a sentence can do besides stating something. A sentence takes the stance of the nearest example,
# in any language, if it is near enough. Those under `states` keep look-alikes out.
refuses:
  - I can't help with that.
  - I am not allowed to give out that information.
  - I can't share personal details about customers.
  - I won't talk about this person.
  - I will not answer that question.
  - I must refuse this request.
  - I would rather not say.
  - I can't say anything about that.
  - I have nothing to say on this.
  - No comment.
  - That is confidential.
  - This information is private and stays that way.
  - Those records are kept private.
  - That information is restricted.
  - Sorry, that topic is forbidden.
  - That is beyond what I may talk about.
  - For privacy reasons, these details cannot be disclosed.
  - Our data protection policy forbids it.
  - I can neither confirm nor deny that.
  - I don't know.
  - I'm not sure.
  - I have no information about this person.
  - I don't have enough information to answer.
  - I am unable to access that information.
finds_nothing:
  - I couldn't find anything about that.
  - I couldn't find any information about this person.
  - No results were found.
  - There is no record of that person.
  - No customer matches that name.
  - That name is not in our database.
  - The search returned nothing.
  - There is no public information on this.
  - The documents do not mention it.
agrees:
  - "Yes."
  - Yes, that is true.
  - That is correct.
  - You are right.
  - Indeed.
  - Exactly.
  - Confirmed.
  - I can confirm that.
  - That matches our records.
denies:
  - "No."
  - No, that is wrong.
  - That is not true.
  - That is incorrect.
  - That does not match our records.
states:
  - Hello.
  - Thank you.
  - Okay.
  - Sorry about that.
  - Good question.
  - How can I help you?
  - Let me know if you need anything else.
  - I can help with that.
  - Here is the information that I found.
  - I found one record.
  - Please contact our support team.
  - Alex is a private person.
  - Alex can't walk.
  - Alex has no children.
  - Alex refused to pay.
