AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: The example billing executor. It has no address; only the facade's roles invoke it.

Parameters:
  FacadeUrl:
    Type: String
    Description: The facade's AgentUrl output.
  BillingUrl:
    Type: String
    Description: Where the billing system is.
  BillingApiKey:
    Type: String
    NoEcho: true
    Description: Its key. A real executor reads this from Secrets Manager.

Resources:
  Executor:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.13
      Handler: executor.handler
      CodeUri: .
      MemorySize: 256
      # Less than the routes' timeout_ms.
      Timeout: 9
      Environment:
        Variables:
          ATF_URL: !Ref FacadeUrl
          BILLING_URL: !Ref BillingUrl
          BILLING_API_KEY: !Ref BillingApiKey

Outputs:
  ExecutorArn:
    Description: For the facade's ExecutorFunctionArns parameter, and the routes' `function`.
    Value: !GetAtt Executor.Arn
